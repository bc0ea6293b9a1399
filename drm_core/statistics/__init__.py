"""How classifier quality relates to translation quality."""
