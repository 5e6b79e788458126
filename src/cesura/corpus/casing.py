"""Capitals for text that people read."""

import polars as pl


def capitalised(text: pl.Expr) -> pl.Expr:
    parts = text.str.extract_groups(r"(?s)^(\W*\w?)(.*)$").struct
    return parts[0].str.to_uppercase() + parts[1]
