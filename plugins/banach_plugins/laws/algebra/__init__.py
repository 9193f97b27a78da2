"""Laws of linear algebra, which a stage may claim."""
