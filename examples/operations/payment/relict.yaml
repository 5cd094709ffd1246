pipeline: billing
objective: Pay invoice 1042 exactly once.
stages:
  - name: pay
    run: curl -fsS --max-time 2 -d "invoice-1042 4200 $RELICT_PROVIDER_KEY" "$SERVICES/payments"
    effect: { kind: payment, key: invoice-1042, reversibility: irreversible, impact: [financial] }
