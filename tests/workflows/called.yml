on:
  workflow_call:
    inputs:
      word: { type: string, required: true }
      loud: { type: boolean, default: true }
    outputs: { echo: { value: '${{ jobs.first.outputs.echo }}' } }
jobs:
  first:
    runs-on: ubuntu-latest
    outputs: { echo: '${{ steps.it.outputs.echo }}' }
    steps:
      - { id: it, run: 'echo "echo=${{ inputs.word }}!" >> "$GITHUB_OUTPUT"' }
      - run: say first ${{ inputs.word }} $GITHUB_EVENT_NAME
  second: { needs: first, if: inputs.loud, runs-on: ubuntu-latest, steps: [run: say second] }
