import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.*;

/** `broker FILE` formats and runs a broker. `client ADDRESS` answers each line of JSON with one. */
public class KafkaTools {
  static final ObjectMapper json = new ObjectMapper();
  static final Map<String, KafkaProducer<byte[], byte[]>> producers = new HashMap<>();
  static String broker;
  static Admin admin;

  public static void main(String[] args) throws Exception {
    if (args[0].equals("broker")) {
      String[] format = {"format", "-g", "-t", new Uuid(7, 7).toString(), "-c", args[1]};
      kafka.tools.StorageTool.execute(format, System.out);
      kafka.Kafka.main(new String[] {args[1]});
      return;
    }
    broker = args[1];
    admin = Admin.create(Map.of("bootstrap.servers", broker));
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      var answer = new HashMap<String, Object>();
      try {
        answer.put("result", run(json.readTree(line)));
      } catch (Exception error) {
        answer.put("error", error.toString());
      }
      System.out.println(json.writeValueAsString(answer));
    }
    Runtime.getRuntime().halt(0);
  }

  static Object run(JsonNode request) throws Exception {
    String topic = request.path("topic").asText();
    switch (request.get("command").asText()) {
      case "create" -> create(topic, request.path("partitions").asInt(1));
      case "grow" -> admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(request.get("partitions").asInt()))).all().get();
      case "delete" -> admin.deleteTopics(List.of(topic)).all().get();
      case "expire" -> admin.deleteRecords(Map.of(new TopicPartition(topic, 0), RecordsToDelete.beforeOffset(request.get("before").asLong()))).all().get();
      case "move" -> {
        var target = new NewPartitionReassignment(List.of(request.get("broker").asInt()));
        admin.alterPartitionReassignments(Map.of(new TopicPartition(topic, 0), Optional.of(target))).all().get();
        while (!admin.listPartitionReassignments().reassignments().get().isEmpty()) Thread.sleep(100);
      }
      case "addUser" -> {
        var mechanism = ScramMechanism.fromMechanismName(request.get("mechanism").asText());
        var user = new UserScramCredentialUpsertion(request.get("name").asText(), new ScramCredentialInfo(mechanism, 4096), request.get("password").asText());
        admin.alterUserScramCredentials(List.of(user)).all().get();
      }
      case "begin" -> producer(request).beginTransaction();
      case "commit" -> producer(request).commitTransaction();
      case "abort" -> producer(request).abortTransaction();
      case "send" -> { return send(topic, request); }
      case "fill" -> fill(topic, request);
      case "read" -> { return read(topic); }
      case "members" -> { return members(request.get("group").asText()); }
      default -> throw new IllegalArgumentException("unknown command");
    }
    return null;
  }

  /** Waits for each partition's leader: a producer whose first batch is refused can get stuck on its sequence numbers. */
  static void create(String topic, int partitions) throws Exception {
    admin.createTopics(List.of(new NewTopic(topic, partitions, (short) 1))).all().get();
    var ends = new HashMap<TopicPartition, OffsetSpec>();
    for (int partition = 0; partition < partitions; partition++) ends.put(new TopicPartition(topic, partition), OffsetSpec.latest());
    for (int tries = 1; ; tries++) {
      try {
        admin.listOffsets(ends).all().get();
        return;
      } catch (ExecutionException error) {
        if (tries == 100) throw error;
        Thread.sleep(100);
      }
    }
  }

  static KafkaProducer<byte[], byte[]> producer(JsonNode request) {
    return producers.computeIfAbsent(request.path("producer").toString(), key -> {
      var settings = new HashMap<String, Object>(Map.of("bootstrap.servers", broker));
      request.path("producer").properties().forEach(entry -> settings.put(entry.getKey(), entry.getValue().asText()));
      var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
      if (settings.containsKey("transactional.id")) producer.initTransactions();
      return producer;
    });
  }

  /** Text, or `{base64}`. */
  static byte[] bytes(JsonNode node) {
    if (node.isObject()) return Base64.getDecoder().decode(node.get("base64").asText());
    return node.isTextual() ? node.asText().getBytes(StandardCharsets.UTF_8) : null;
  }

  static String text(byte[] bytes) {
    return bytes == null ? null : new String(bytes, StandardCharsets.UTF_8);
  }

  /** Returns the records' offsets. */
  static List<Long> send(String topic, JsonNode request) throws Exception {
    var sent = new ArrayList<Future<RecordMetadata>>();
    var producer = producer(request);
    for (JsonNode given : request.get("records")) {
      Long timestamp = given.has("timestamp") ? given.get("timestamp").asLong() : null;
      var record = new ProducerRecord<>(topic, given.path("partition").asInt(0), timestamp, bytes(given.path("key")), bytes(given.path("value")));
      given.path("headers").properties().forEach(header -> record.headers().add(header.getKey(), bytes(header.getValue())));
      sent.add(producer.send(record));
    }
    producer.flush();
    var offsets = new ArrayList<Long>();
    for (var result : sent) offsets.add(result.get().offset());
    return offsets;
  }

  /** Sends `count` records, going round `values` and round the partitions. */
  static void fill(String topic, JsonNode request) throws Exception {
    var failures = new ConcurrentLinkedQueue<Exception>();
    var values = new ArrayList<byte[]>();
    request.get("values").forEach(value -> values.add(bytes(value)));
    var producer = producer(request);
    int partitions = request.get("partitions").asInt();
    for (int index = 0, count = request.get("count").asInt(); index < count; index++)
      producer.send(new ProducerRecord<>(topic, index % partitions, null, values.get(index % values.size())), (sent, error) -> {
        if (error != null) failures.add(error);
      });
    producer.flush();
    if (!failures.isEmpty()) throw failures.peek();
  }

  static List<Object> read(String topic) {
    var records = new ArrayList<Object>();
    try (var consumer = new KafkaConsumer<>(Map.<String, Object>of("bootstrap.servers", broker), new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      var partition = new TopicPartition(topic, 0);
      consumer.assign(List.of(partition));
      consumer.seekToBeginning(List.of(partition));
      for (long end = consumer.endOffsets(List.of(partition)).get(partition); consumer.position(partition) < end; ) {
        for (var record : consumer.poll(Duration.ofMillis(200))) {
          var headers = new LinkedHashMap<String, String>();
          record.headers().forEach(header -> headers.put(header.key(), text(header.value())));
          records.add(Arrays.asList(text(record.key()), text(record.value()), headers));
        }
      }
    }
    return records;
  }

  /** Each member's partitions, as Kafka's own tools see them. */
  static List<Object> members(String group) throws Exception {
    var members = new ArrayList<Object>();
    for (var member : admin.describeConsumerGroups(List.of(group)).all().get().get(group).members())
      members.add(member.assignment().topicPartitions().stream().map(TopicPartition::toString).sorted().toList());
    return members;
  }
}
