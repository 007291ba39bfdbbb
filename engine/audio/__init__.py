"""Decoding, cutting, levelling and degrading audio."""
