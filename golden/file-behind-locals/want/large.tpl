large ${port}
