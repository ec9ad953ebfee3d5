"""The functions that programs call."""
