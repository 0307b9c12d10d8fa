debug=${debug}
