on: push
jobs:
  plan:
    runs-on: ubuntu-latest
    outputs: { versions: '${{ steps.list.outputs.versions }}' }
    steps: [{ id: list, run: 'echo ''versions=["1.0", "2.0"]'' >> "$GITHUB_OUTPUT"' }]
  test:
    needs: plan
    runs-on: ubuntu-latest
    strategy:
      matrix:
        version: ${{ fromJSON(needs.plan.outputs.versions) }}
        db: [pg, my]
        exclude: [{ version: '1.0', db: my }]
        include: [{ db: pg, port: 5432 }, { version: '3.0', db: lite }]
    steps: [run: 'say leg ${{ matrix.version }} ${{ matrix.db }} ${{ matrix.port }}']
  red: { runs-on: ubuntu-latest, steps: [run: exit 1] }
  never: { if: github.ref != 'refs/heads/main', runs-on: ubuntu-latest, steps: [run: say never] }
  blocked: { needs: red, runs-on: ubuntu-latest, steps: [run: say never] }
  alarm: { needs: red, if: failure(), runs-on: ubuntu-latest, steps: [run: say alarm] }
  sum:
    needs: [test, red, never]
    if: always()
    runs-on: ubuntu-latest
    steps: [run: 'say sum ${{ needs.test.result }} ${{ needs.red.result }} ${{ needs.never.result }}']
  call: { uses: ./.github/workflows/called.yml, with: { word: hello } }
  answer: { needs: call, runs-on: ubuntu-latest, steps: [run: 'say answer ${{ needs.call.outputs.echo }}'] }
