"""CREBench's pairs, and models measured on them."""

from leaderboard.crebench import load_pairs, score_reward_model

__all__ = ["load_pairs", "score_reward_model"]
