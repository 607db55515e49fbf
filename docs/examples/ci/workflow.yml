name: agent
on:
  workflow_dispatch:
    inputs:
      task:
        required: true
permissions:
  contents: read
jobs:
  agent:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: npm ci
      - uses: OWNER/lawful/.github/actions/run@COMMIT
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          task: ${{ inputs.task }}
          model: anthropic/NAME
          laws: house.ts
          settings: maxSpendUsd=5
          signing-key: ${{ secrets.RECEIPT_KEY }}
