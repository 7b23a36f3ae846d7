"""Displays, which use only what is public. Not a public interface."""
