"""`guardian check`: what a change would do to an account, judged before anything is touched.

Each stage is a function of those before it, and gives frozen values. `steps.steps_of` runs the last five.

    terraform/, cloudformation/   Change      as the tool tells it, with `Unknown` values
    predictions                   Predicted   each resource of any type: values and identity, before and after
    departures                    Departure   what goes for good, and the identifiers that go with it
    states                        Transition  what a resource of a declared type says of the account
    inventory                     Inventory   those, by the key of what they stand for
    effects                       Effect      what is done to each, in which step, with the provider's quirks
         │
       Steps ─┬─ harms: facts + live reads ─ rules ─ verdicts ─ wording, advice ─┬─► CheckFinding ─ allow
              ├─ mentions: search ─ configuration ─┬─ evidence ──────────────────┤
              ├─ losses: successors ───────────────┘                             │
              ├─ outputs ────────────────────────────────────────────────────────┤
              └─ gaps, permissions ──────────────────────────────────────────────┴─► NotChecked

Each branch is a judge. A judge takes `Steps`, and yields findings and what it could not check. `run.check`
lists them. `conflicts` and `turns` come last, since each stands in for the findings that it explains.
`authors` then gives each its plan and its line.
"""
