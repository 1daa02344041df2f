import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TUGIBasedProcessor;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TFramedTransport;
import org.apache.thrift.transport.TServerSocket;
import org.apache.thrift.transport.TTransport;
import org.apache.thrift.transport.TTransportFactory;

/** Serves the metastore of Hive 2 or 3 on loopback. Their own main method listens on every address. */
public class LoopbackMetastore {
  public static void main(String[] args) throws Exception {
    HiveConf conf = new HiveConf();
    IHMSHandler handler = RetryingHMSHandler.getProxy(conf, new HiveMetaStore.HMSHandler("test", conf, false), false);
    boolean framed = conf.getBoolean("hive.metastore.thrift.framed.transport.enabled", false);
    TTransportFactory framing = framed ? new TFramedTransport.Factory() : new TTransportFactory();
    TTransportFactory identifying = (TTransportFactory) Class.forName(args[1]).getConstructor().newInstance();
    TTransportFactory both =
        new TTransportFactory() {
          @Override
          public TTransport getTransport(TTransport socket) {
            return identifying.getTransport(framing.getTransport(socket));
          }
        };
    TServerSocket socket = new TServerSocket(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    TThreadPoolServer.Args options = new TThreadPoolServer.Args(socket);
    new TThreadPoolServer(options.processor(new TUGIBasedProcessor<>(handler)).transportFactory(both)).serve();
  }
}
