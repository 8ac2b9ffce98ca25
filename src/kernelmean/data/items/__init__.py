"""Graphs, trees and rankings."""
