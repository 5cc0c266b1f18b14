"""Fitting a conversation to a budget, by folding its past into memory."""
