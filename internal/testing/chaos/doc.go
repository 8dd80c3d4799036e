// Package chaos checks that a job is exactly-once with real processes on real
// servers. It is two tests, behind the build tag "chaos": see make chaos.
//
// Workers read Kafka, keep their checkpoint in Redis, and write to MariaDB, Redis,
// Kafka and files. While input arrives, each test harms them, and kills and
// restarts the broker and Redis. In the end each sink must hold just what a plain
// loop makes of the input.
//
// In one test the workers are an owner and a standby, and the owner is killed and
// frozen. In the other they are three to five members of a cluster. Those also
// join and leave, and each reaches the servers through relays that can be cut.
//
// A seed fixes the input, the order of the faults and the pauses between them.
// Where a fault lands in a worker is still up to the scheduler.
package chaos
