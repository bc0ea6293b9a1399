"""Dependency trees and synsets of the source sentences."""
