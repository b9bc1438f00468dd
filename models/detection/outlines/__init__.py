"""An object's outline, and what is measured on it."""
