"""Learners that search among weights by the returns of whole episodes."""
