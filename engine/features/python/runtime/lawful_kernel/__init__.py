"""The runtime of lawful's Python kernel. It uses only the standard library."""
