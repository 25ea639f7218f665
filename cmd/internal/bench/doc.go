// Package bench benchmarks whole Muster processes on a private PostgreSQL with fsync on. The commands and results are
// in docs/contributing/performance.md. It requires Linux, because it reads CPU time and memory use from /proc.
package bench
