# An agent makes a change, and then a plain step decides whether it worked.
# It needs an agent in config.toml:
#   [agents]
#   default = "some-agent --print"
# workflow run agent-fix --goal "the date filter ignores the time zone"
name: Agent fix
description: Have an agent work towards the goal, then run the tests
variables:
  - {name: tests, default: make test, description: The command that runs the tests}
steps:
  - id: fix
    timeout: 30m
    prompt: |
      Change the code in this directory so that the goal below is met.
      Keep the change small, and do not weaken any test. Afterwards `{{tests}}` will be run.
  - id: test
    cmd: "{{tests | raw}}"
