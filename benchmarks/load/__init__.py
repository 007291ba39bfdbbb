"""500 listeners at once, and the most answers a second: python -m benchmarks.load sqlite|postgresql"""
