<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.cordon</groupId>
    <artifactId>cordon-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>benchmarks</artifactId>
  <name>Cordon benchmarks</name>
  <description>Measures Cordon beside a bare runsc. Run it with bin/bench.</description>
  <properties>
    <module.name>dev.cordon.benchmarks</module.name>
    <maven.install.skip>true</maven.install.skip>
    <maven.deploy.skip>true</maven.deploy.skip>
    <maven.javadoc.skip>true</maven.javadoc.skip>
  </properties>
  <dependencies>
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-local-gvisor</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-store</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-docker</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-wasm</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-kubernetes</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.cordon</groupId>
      <artifactId>sandbox-conformance</artifactId>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <scope>runtime</scope>
    </dependency>
  </dependencies>
  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
