"""Detection on the patches of a vision transformer, which learns from close-ups and boxes alike."""
