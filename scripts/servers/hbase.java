import java.io.File;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.LocalHBaseCluster;
import org.apache.hadoop.hbase.rest.RESTServer;
import org.apache.hadoop.hbase.zookeeper.MiniZooKeeperCluster;
import org.apache.log4j.BasicConfigurator;
import org.apache.log4j.Level;
import org.apache.log4j.Logger;

/** Standalone HBase and its REST gateway in one JVM. Each argument is a setting, NAME=VALUE. */
class Standalone {
  public static void main(String[] settings) {
    try {
      start(settings);
      System.out.println("HBase is ready");
    } catch (Throwable failure) {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1); // or the threads that did start keep the JVM alive
    }
  }

  static void start(String[] settings) throws Exception {
    BasicConfigurator.configure();
    Logger.getRootLogger().setLevel(Level.INFO);
    var conf = HBaseConfiguration.create();
    for (var setting : settings) {
      var parts = setting.split("=", 2);
      conf.set(parts[0], parts[1]);
    }
    var zooKeeper = new MiniZooKeeperCluster(conf); // on a free loopback port
    conf.setInt(HConstants.ZOOKEEPER_CLIENT_PORT, zooKeeper.startup(new File("zookeeper")));
    new LocalHBaseCluster(conf).startup();
    new RESTServer(conf).run();
  }
}
