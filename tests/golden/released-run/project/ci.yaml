version: 1
nightly: 0 3 * * *
platforms:
  cpu: {runs-on: ubuntu-24.04}
jobs:
  test:
    platforms: cpu
    stages:
      - name: plain
        run: sh suite.sh plain > "${{ temp }}/junit.xml"
        junit: ${{ temp }}/junit.xml
      - name: suites
        if: always()
        each: [x, y]
        run: sh suite.sh each-${{ each }} > "${{ temp }}/junit.xml"
        junit: ${{ temp }}/junit.xml
      - name: items
        if: always()
        each: [a, b]
        run: echo item:${{ each }} >> ../ran; test ${{ each }} = a
      - name: nightly
        if: always() && tier == 'nightly'
        run: sh suite.sh nightly > "${{ temp }}/junit.xml"
        junit: ${{ temp }}/junit.xml
