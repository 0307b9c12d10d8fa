"""Chooses the sample values on which both sides are rendered."""
