"""Approximators that move each particle along its characteristic, and how one is learnt."""
