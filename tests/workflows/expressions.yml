on: push
jobs:
  expressions:
    runs-on: ubuntu-latest
    env: { 'OFF': 'false', JSON: '{"a": [{"n": 1}, {"n": 2.5}], "b": null}' }
    steps:
      - run: say "1 ${{ true && '' || 'x' }} ${{ 'true' == true }} ${{ 'ABC' == 'abc' }} ${{ null == 0 }} ${{ '2' > 1 }}"
      - run: say "2 ${{ format('{0}{{{1}}}', 'it''s', 255) }} ${{ 0xff }} ${{ -1.50 }}"
      - run: say "3 ${{ join(fromJSON(env.JSON).a.*.n, '+') }} [${{ fromJSON(env.JSON).b }}] ${{ fromJSON(env.JSON)['a'][1].n }}"
      - run: say "4 ${{ contains('Hello', 'ELL') }} ${{ contains(fromJSON('[1, 2]'), 2) }} ${{ startsWith(github.ref, 'refs/') }} ${{ endsWith('a', '') }}"
      - run: say 5 '${{ toJSON('a') }}' ${{ toJSON(null) }} ${{ !'' }}
      - { if: env.OFF, run: say 6 text is true }
      - { if: '${{ false }} && ${{ false }}', run: say 7 so is this }
      - { if: fromJSON(env.OFF), run: say never }
      - { if: "github.event_name == 'PUSH' && (false || runner.os == 'linux')", run: say 8 case is ignored }
