"""The paper clips of Brunelli and Poggio: made, photographed, and read back from the picture."""
