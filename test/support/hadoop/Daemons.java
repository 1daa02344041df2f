import com.sun.net.httpserver.HttpServer;
import java.io.File;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.service.Service;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/** Hadoop's own daemons in one JVM, set up by the site files on the classpath and steered over HTTP. */
public class Daemons {
  private static final StateChangeRequestInfo REQUEST = new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER);
  private static final List<NameNode> nameNodes = new ArrayList<>();
  private static int count;

  private static File storageOf(int index) {
    return new File("data/name" + index).getAbsoluteFile();
  }

  private static Configuration settingsOf(int index) {
    Configuration settings = new HdfsConfiguration();
    settings.set("dfs.namenode.name.dir", storageOf(index).toURI().toString());
    if (count > 1) settings.set("dfs.ha.namenode.id", "nn" + index);
    return settings;
  }

  private static void activate(int index) throws Exception {
    if (count == 1) return;
    for (NameNode other : nameNodes)
      if (other != null && other != nameNodes.get(index)) other.getRpcServer().transitionToStandby(REQUEST);
    nameNodes.get(index).getRpcServer().transitionToActive(REQUEST);
  }

  private static void obey(String command, int index) throws Exception {
    switch (command) {
      case "stop" -> nameNodes.set(index, null).stop();
      case "start" -> nameNodes.set(index, new NameNode(settingsOf(index)));
      case "activate" -> activate(index);
      default -> {}
    }
  }

  private static void startHdfs() throws Exception {
    NameNode.format(settingsOf(0));
    for (int index = 1; index < count; index++)
      FileUtil.copy(
          storageOf(0),
          org.apache.hadoop.fs.FileSystem.getLocal(new Configuration()).getRaw(),
          new org.apache.hadoop.fs.Path(storageOf(index).toURI()),
          false,
          new Configuration());
    for (int index = 0; index < count; index++) nameNodes.add(new NameNode(settingsOf(index)));
    activate(0);
    DataNode dataNode = DataNode.createDataNode(new String[0], new HdfsConfiguration());
    while (!dataNode.isDatanodeFullyStarted() || nameNodes.get(0).getNamesystem().getNumLiveDataNodes() == 0)
      Thread.sleep(50);
  }

  private static void startYarn() {
    for (Service daemon : List.<Service>of(new ResourceManager(), new NodeManager())) {
      daemon.init(new YarnConfiguration());
      daemon.start();
    }
  }

  private static void listen(int port) throws Exception {
    HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
    server.createContext("/", exchange -> {
      String[] words = exchange.getRequestURI().getPath().split("/");
      try {
        obey(words[1], Integer.parseInt(words[2]));
        exchange.sendResponseHeaders(204, -1);
      } catch (Exception failure) {
        exchange.sendResponseHeaders(500, 0);
        exchange.getResponseBody().write(failure.toString().getBytes());
      }
      exchange.close();
    });
    server.start();
  }

  /** Arguments: the control port, the number of NameNodes, and whether to run YARN. */
  public static void main(String[] args) {
    try {
      Loopback.replaceWildcardAddress();
      Loopback.writeAgent(Path.of("loopback.jar"));
      DefaultMetricsSystem.setMiniClusterMode(true);
      count = Integer.parseInt(args[1]);
      startHdfs();
      if (Boolean.parseBoolean(args[2])) startYarn();
      listen(Integer.parseInt(args[0]));
    } catch (Throwable failure) {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }
}
