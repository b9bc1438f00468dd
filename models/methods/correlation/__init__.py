"""Correlation filters, and the synthetic discriminant function network (SDFN) that is built of them."""
