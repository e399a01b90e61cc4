"""Builds, runs and compares the implementations of the benchmark programs."""
