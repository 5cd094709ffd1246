CREATE TABLE `blobs` (
	`pipeline` text NOT NULL,
	`digest` text NOT NULL,
	`bytes` blob NOT NULL,
	PRIMARY KEY(`pipeline`, `digest`)
);
--> statement-breakpoint
CREATE TABLE `counters` (
	`grain` integer NOT NULL,
	`pipeline` text NOT NULL,
	`start` integer NOT NULL,
	`name` text NOT NULL,
	`value` real NOT NULL,
	PRIMARY KEY(`grain`, `pipeline`, `start`, `name`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `counters_start` ON `counters` (`grain`,`start`);--> statement-breakpoint
CREATE TABLE `events` (
	`id` integer PRIMARY KEY NOT NULL,
	`pipeline` text NOT NULL,
	`position` integer NOT NULL,
	`run` text,
	`type` text NOT NULL,
	`principal` text NOT NULL,
	`at` integer NOT NULL,
	`once` text,
	`hash` text NOT NULL,
	`data` text NOT NULL,
	`changes` blob NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `events_position` ON `events` (`pipeline`,`position`);--> statement-breakpoint
CREATE UNIQUE INDEX `events_once` ON `events` (`pipeline`,`once`) WHERE once is not null;--> statement-breakpoint
CREATE INDEX `events_pipeline` ON `events` (`pipeline`);--> statement-breakpoint
CREATE INDEX `events_run` ON `events` (`run`) WHERE run is not null;--> statement-breakpoint
CREATE TABLE `heads` (
	`pipeline` text PRIMARY KEY NOT NULL,
	`position` integer NOT NULL,
	`hash` text NOT NULL,
	`at` integer NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `replies` (
	`scope` text PRIMARY KEY NOT NULL,
	`request_digest` text NOT NULL,
	`status` integer NOT NULL,
	`expires_at` integer NOT NULL,
	`body` text NOT NULL
);
--> statement-breakpoint
CREATE INDEX `replies_expiry` ON `replies` (`expires_at`);--> statement-breakpoint
CREATE TABLE `runs` (
	`ordinal` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL,
	`pipeline` text NOT NULL,
	`status` text NOT NULL,
	`due_at` integer,
	`folded` text NOT NULL,
	`value` text NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `runs_id` ON `runs` (`id`);--> statement-breakpoint
CREATE INDEX `runs_pipeline` ON `runs` (`pipeline`);--> statement-breakpoint
CREATE INDEX `runs_status` ON `runs` (`status`);--> statement-breakpoint
CREATE INDEX `runs_pipeline_status` ON `runs` (`pipeline`,`status`);--> statement-breakpoint
CREATE INDEX `runs_due` ON `runs` (`due_at`) WHERE due_at is not null;--> statement-breakpoint
CREATE TABLE `state_rows` (
	`pipeline` text NOT NULL,
	`kind` text NOT NULL,
	`key` text NOT NULL,
	`scope` text,
	`rank` integer,
	`open` integer NOT NULL,
	`value` text NOT NULL,
	PRIMARY KEY(`pipeline`, `kind`, `key`)
);
--> statement-breakpoint
CREATE INDEX `state_rows_scope` ON `state_rows` (`pipeline`,`kind`,`scope`,`rank`) WHERE scope is not null;--> statement-breakpoint
CREATE INDEX `state_rows_open` ON `state_rows` (`kind`,`pipeline`,`rank`) WHERE open = 1;