"""Sends one message for a day, however often it is started or killed. It needs only the standard library.

    relict serve &
    python3 notify.py 2030-01-31 http://127.0.0.1:8080/hook

Exit codes: 0 sent, now or earlier; 4 a person must find out whether it was; 5 another copy is at work.
"""

import json
import os
import socket
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid

API = os.environ.get("RELICT_URL", "http://127.0.0.1:7420").rstrip("/") + "/v1"
TOKEN = os.environ.get("RELICT_TOKEN")
SEND_SECONDS = 10
# Longer than sending can take, so this short job needs no heartbeats.
LEASE_SECONDS = 30
TRIES = 6


class Refused(Exception):
    """The service's answer to a request that it would not carry out."""

    def __init__(self, problem):
        super().__init__(f"{problem['detail']} {problem['hint']}")
        self.code = problem["code"]


def post(path, body):
    """Every try carries the same Idempotency-Key, so a repeat after a lost reply is applied once."""
    headers = {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())}
    if TOKEN:
        headers["Authorization"] = f"Bearer {TOKEN}"
    request = urllib.request.Request(API + path, json.dumps(body).encode(), headers)
    for tried in range(1, TRIES + 1):
        try:
            with urllib.request.urlopen(request, timeout=30) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            if error.code < 500:
                raise Refused(json.load(error)) from None
            if tried == TRIES:
                raise
        except OSError:
            if tried == TRIES:
                raise
        time.sleep(0.1 * 2**tried)


def send(hook, message, provider_key):
    headers = {"Content-Type": "application/json", "Idempotency-Key": provider_key}
    request = urllib.request.Request(hook, json.dumps(message).encode(), headers)
    with urllib.request.urlopen(request, timeout=SEND_SECONDS) as reply:
        return {"status": reply.status}


def notify(day, hook):
    key = f"report:{day}"
    message = {"text": f"The report for {day} is ready."}
    # The same id and manifest again give the same run.
    manifest = {"pipeline": "notify", "stages": [{"name": "send", "params": {"day": day}}]}
    run = "/runs/" + urllib.parse.quote(post("/runs", {"id": f"notify-{day}", "manifest": manifest})["id"], safe="")

    worker = f"process {os.getpid()} on {socket.gethostname()}"
    attempt = post(f"{run}/attempts", {"stage": "send", "worker": worker, "files": [], "lease_seconds": LEASE_SECONDS})

    def finish(outcome):
        post(f"{run}/attempts/{attempt['id']}/finish", {"outcome": outcome, "files": []})

    # The intent is recorded first, and "proceed" is said once.
    begun = post(f"{run}/effects", {"key": key, "attempt": attempt["id"], "kind": "message", "payload": message})
    effect = begun["effect"]
    if begun["decision"] == "hold":
        finish("released")
        print(f"Held: {begun['reason']}. {effect['next']}")
        return 4
    if begun["decision"] == "skip":
        finish("succeeded")
        print("Already sent.")
        return 0

    def report(outcome, proof, **more):
        evidence = {"try": effect["try"], "outcome": outcome, "source": "worker", "proof": proof, **more}
        post(f"{run}/effects/{urllib.parse.quote(key, safe='')}/evidence", evidence)

    try:
        result = send(hook, message, effect["provider_key"])
    except OSError as error:
        # A timeout or an error does not show that nothing arrived.
        report("unknown", repr(error))
        finish("failed")
        print(f"The outcome is unknown. Check, then: relict resolve {key} --pipeline notify")
        return 4
    report("delivered", "The hook accepted it.", result=result)
    finish("succeeded")
    print("Sent.")
    return 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        sys.exit(notify(*sys.argv[1:]))
    except Refused as refusal:
        print(refusal, file=sys.stderr)
        sys.exit(5 if refusal.code == "lease_held" else 1)
