secret=${secret}
