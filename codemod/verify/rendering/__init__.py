"""Turns a module's expressions into a program that the engine evaluates in a scratch folder."""
