pipeline: warehouse
objective: Load each of the day's 1,000 orders once.
stages:
  - name: export
    run: (echo id; seq 1000) > orders.csv
    outputs:
      - path: orders.csv
        checks: [{ property: rows, expected: 1000 }]
  - name: load
    needs: [export]
    run: sh load.sh 1
    effect: { kind: load, target: orders table, impact: [system] }
