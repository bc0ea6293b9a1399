"""Translating new text with a trained system, and saving that system."""
