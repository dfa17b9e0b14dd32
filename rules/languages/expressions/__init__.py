"""The syntax tree of expressions in all languages, and the checker that lowers one to the plan."""
