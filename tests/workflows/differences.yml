on: push
jobs:
  soft:
    runs-on: ubuntu-latest
    continue-on-error: true
    steps:
      - run: 'say "token: [${{ github.token }}]"'
      - { run: 'say "unquoted: $VERSION"', env: { VERSION: 3.10 } }
      - run: exit 1
  next:
    needs: soft
    runs-on: ubuntu-latest
    steps: [run: 'say "after a job that may fail: ${{ needs.soft.result }}"']
