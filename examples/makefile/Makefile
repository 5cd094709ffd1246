# Guards in a Makefile, with no manifest. Try: make -j, then again, then after deleting the last line of out/north.csv.
RELICT ?= relict
MONTH ?= 2030-01
export RELICT_PIPELINE = monthly-report

TABLES = out/north.csv out/south.csv

# Every target is phony. make would trust a file that a crash cut short, so the guards decide instead.
.PHONY: announce out/report.csv $(TABLES)

announce: out/report.csv
	@$(RELICT) effect --key report-$(MONTH) --kind message --probe 'grep -qsxF "$$RELICT_EFFECT_KEY" outbox.log || exit 10' \
	  --settle-seconds 0 -- sh -c 'echo "$$RELICT_EFFECT_KEY" >> outbox.log'

out/report.csv: $(TABLES)
	@$(RELICT) stage report --input $^ --output $@ --check rows=200 -- sh -c 'awk "NR == 1 || FNR > 1" $^ > $@'

$(TABLES): out/%.csv:
	@$(RELICT) stage export-$* --output $@ --check rows=100 -- ./export.sh $* $(MONTH) $@
