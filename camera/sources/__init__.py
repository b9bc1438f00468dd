"""Where frames come from. A source is a generator of frames that ends by raising the fault it met."""
