"""Displays, which read only fitted attributes. Not a public interface."""
