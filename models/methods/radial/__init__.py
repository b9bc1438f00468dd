"""The recognizers of Brunelli and Poggio: RBF modules, the nearest neighbour and HyperBF networks."""
