"""The systems whose components are varied, as graphs of tasks. Planning computes nothing."""
