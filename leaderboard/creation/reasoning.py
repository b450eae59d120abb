from leaderboard.creation.markers import bare_text as without_reasoning

__all__ = ["without_reasoning"]
