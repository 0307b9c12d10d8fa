small ${port}
