// Package chaos checks that a job is exactly-once with real processes on real
// servers. It is one test, behind the build tag "chaos": see make chaos.
//
// Two workers, an owner and a standby, read Kafka, keep their checkpoint in
// Redis, and write to MariaDB, Redis, Kafka and files. While input arrives, the
// test kills and freezes the owner, and kills and restarts the broker and Redis.
// In the end each sink must hold just what a plain loop makes of the input.
//
// A seed fixes the input, the order of the faults and the pauses between them.
// Where a fault lands in a worker is still up to the scheduler.
package chaos
