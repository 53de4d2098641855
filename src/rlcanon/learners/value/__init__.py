"""Learners of action values."""
