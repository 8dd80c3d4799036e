package weir.bench;

import java.util.Locale;

/** The contestant's side of the protocol: warm-ups, timed passes and their lines of JSON. */
final class Harness {
  interface Program {
    void run(Options options) throws Exception;
  }

  interface Workload {
    Result run(Pass pass) throws Exception;
  }

  /** Runs a program and exits, which an engine's leftover threads would otherwise prevent. */
  static void launch(String[] args, Program program) {
    try {
      program.run(Options.parse(args));
      System.exit(0);
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }

  static void repeat(Options options, Workload workload) throws Exception {
    for (int i = -options.number("warmups", 1); i < options.number("runs", 1); i++) {
      Pass pass = Pass.begin(options);
      System.gc(); // No pass pays for the garbage of the one before.
      Result result = workload.run(pass);
      if (i >= 0) {
        print(result);
      }
    }
  }

  private static void print(Result result) {
    System.out.printf(Locale.ROOT, "{\"seconds\":%.6f,\"records\":%d,\"digest\":\"%s\",\"note\":\"%s\"}%n",
        result.seconds(), result.records(), Long.toUnsignedString(result.digest().value()), result.note());
  }
}
